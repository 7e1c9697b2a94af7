from .outputs import annotates_in_place as annotates_in_place
