"""`--report`: a page that shows what a job found. Nothing here is imported without it."""
