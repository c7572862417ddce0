"""Tasks on a Dask cluster. Only a server or worker that is given a scheduler imports this."""
