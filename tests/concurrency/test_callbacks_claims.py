from feynman_contracts.callbacks.suites.claims import *
