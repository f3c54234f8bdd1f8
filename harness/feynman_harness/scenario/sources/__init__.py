"""The file formats that requests are read from."""
