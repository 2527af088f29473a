"""The providers' wire formats, one to a file. Tests hold them against the types in the makers' SDKs."""
