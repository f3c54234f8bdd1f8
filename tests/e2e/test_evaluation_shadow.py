from feynman_contracts.evaluation.suites.shadow import *
