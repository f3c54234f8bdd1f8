from feynman_contracts.callbacks.suites.races import *
