"""A judge of results that shares no code with the certificates, and hostile problems to try it on."""
