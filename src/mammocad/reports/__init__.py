"""Running a notebook, making pages, and the sentences of reports."""
