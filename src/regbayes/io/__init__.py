"""Files: tables in and out, the model archive, and safe writing."""
