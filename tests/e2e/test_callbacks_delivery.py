from feynman_contracts.callbacks.suites.delivery import *
