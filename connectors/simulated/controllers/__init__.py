"""Stand-ins for the controller-manager, the kubelets and a device driver."""
