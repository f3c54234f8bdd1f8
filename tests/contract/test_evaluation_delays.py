from feynman_contracts.evaluation.suites.delays import *
