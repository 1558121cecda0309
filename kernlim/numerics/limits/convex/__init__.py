"""The flat limit of every loss but the square: the minimiser of nλ̃R_p + loss."""
