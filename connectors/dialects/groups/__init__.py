"""The PodGroups of Kubernetes itself and of scheduler-plugins, which become what Volcano's does."""
