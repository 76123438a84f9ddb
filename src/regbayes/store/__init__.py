"""What regbayes keeps on disk: the model file, the run's folder, and safe writing."""
