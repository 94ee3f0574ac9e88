"""A first look at scripts, before any physics: do they parse and run, and are their constants typed right?"""
