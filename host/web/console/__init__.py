"""The console: pages that the server renders, and one script that keeps them live and sends their forms to the API."""
