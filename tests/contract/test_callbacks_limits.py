from feynman_contracts.callbacks.suites.limits import *
