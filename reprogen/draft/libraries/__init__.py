"""Write in plain torch what a library did during the run. `knowledge.adapters` names the libraries."""
