from feynman_contracts.evaluation.suites.races import *
