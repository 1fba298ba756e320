"""The frameworks whose arrays gemmux takes. Each is imported when its first array comes."""
