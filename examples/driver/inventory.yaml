# Make-believe devices that any Linux node can offer:
#   reckon driver --inventory examples/driver/inventory.yaml
driver: devices.example.com

sharedCounters:
  - name: card
    counters:
      memory: 80Gi

devices:
  # gpu-0 to gpu-3.
  - name: gpu
    count: 4
    attributes:
      type: gpu
      index: $(index)
      firmware: {version: 1.4.0}
    capacity:
      memory: 80Gi
    env:
      VISIBLE_GPUS: $(index)
    deviceNodes:
      - path: /dev/example-gpu$(index)
        hostPath: /dev/null

  # One card, to be had whole or in halves. Needs the gate DRAPartitionableDevices.
  - name: whole
    attributes:
      type: partition
    consumesCounters:
      card: {memory: 80Gi}
  - name: half
    count: 2
    attributes:
      type: partition
    consumesCounters:
      card: {memory: 40Gi}

  # A link that claims share. Needs the gate DRAConsumableCapacity.
  - name: link
    attributes:
      type: link
    allowMultipleAllocations: true
    capacity:
      bandwidth:
        value: 100G
        requestPolicy:
          default: 10G
          validRange: {min: 10G, step: 10G}

  # Its pod is bound once the first file exists. Needs the gate DRADeviceBindingConditions.
  - name: fpga
    attributes:
      type: fpga
    bindingConditions:
      Programmed: /run/example-fpga/programmed
    bindingFailureConditions:
      ProgrammingFailed: /run/example-fpga/failed
    mounts:
      - hostPath: /run/example-fpga
        containerPath: /fpga
