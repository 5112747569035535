"""What jaxevo is compared with. Peers share no code with it: they exchange programs and words as text."""
