from feynman_contracts.evaluation.suites.secrets import *
