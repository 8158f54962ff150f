"""Safe reading and writing of files, the disk cache, worker threads and file formats."""
