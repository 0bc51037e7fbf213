"""Why a cell got its verdict: heat maps, LIME, facts and wording."""
