# Every setting, at its default. Pass it with --config.
apiVersion: reckon.dev/v1alpha1
kind: Configuration
schedulerNames: [reckon, volcano]
placement: pack
repairTimeout: 5m
bindingTimeout: 10m
roundSize: 500
