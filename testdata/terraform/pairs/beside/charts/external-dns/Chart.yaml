apiVersion: v2
name: external-dns
version: 1.0.0
