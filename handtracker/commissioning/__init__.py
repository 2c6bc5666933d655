"""The steps that make a station ready to guard. The commands and the window both drive them."""
