"""What the effect modules need to reach the outside world. Heavy libraries load when first used."""
