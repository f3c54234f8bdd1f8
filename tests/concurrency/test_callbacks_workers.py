from feynman_contracts.callbacks.suites.workers import *
