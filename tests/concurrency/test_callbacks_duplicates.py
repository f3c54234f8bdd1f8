from feynman_contracts.callbacks.suites.duplicates import *
