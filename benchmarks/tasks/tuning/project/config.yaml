station: Northpier
interval: 15
verbose: false
