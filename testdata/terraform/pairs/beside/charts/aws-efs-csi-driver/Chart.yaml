apiVersion: v2
name: aws-efs-csi-driver
version: 1.0.0
