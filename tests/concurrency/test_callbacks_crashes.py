from feynman_contracts.callbacks.suites.crashes import *
