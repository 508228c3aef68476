"""The describer's samples, from each format that it trains on."""
