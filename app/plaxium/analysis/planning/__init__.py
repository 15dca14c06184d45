"""How many participants an effect needs, from simulated studies."""
