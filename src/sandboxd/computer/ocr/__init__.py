"""Reading text from pixels. `reader` is the way in; the other modules run in a process of their own."""
