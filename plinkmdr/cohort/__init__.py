"""Who is analysed, on which factors, with which outcome."""
