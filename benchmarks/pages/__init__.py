"""Every page, API list and command of a real server, from 2,000 to 1,000,000 reviews."""
