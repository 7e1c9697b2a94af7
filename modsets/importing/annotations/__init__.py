"""One annotation, and its readers and writers: tables, Raven, Audacity, SigMF and folders."""
