@echo %*
