"""The AT-SPI client and toolkit quirks."""
