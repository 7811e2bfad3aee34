# mine
[] # none
