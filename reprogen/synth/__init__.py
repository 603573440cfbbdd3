"""Write recorded values as code."""
