"""The text analyses. Each gives the answer of one suffix array over all the documents."""
