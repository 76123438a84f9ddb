"""Progress, threads, memory, Dask, compiling, and checks of arguments."""
