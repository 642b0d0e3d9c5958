# A cluster with one role for IRSA and one for Pod Identity.
AWSTemplateFormatVersion: 2010-09-09
Parameters:
  Namespace:
    Type: String
    Default: payments
  Stage:
    Type: String
    Default: prod
Conditions:
  IsProd: !Equals [!Ref Stage, prod]
  IsTest: !Not [!Condition IsProd]
Mappings:
  Stages:
    prod: {Worker: worker}
Resources:
  Cluster:
    Type: AWS::EKS::Cluster
    Properties:
      Name: shop
  Provider:
    Type: AWS::IAM::OIDCProvider
    Properties:
      Url: !GetAtt Cluster.OpenIdConnectIssuerUrl
      ClientIdList: [sts.amazonaws.com]
  VolumesRole:
    Type: AWS::IAM::Role
    Properties:
      ManagedPolicyArns:
        - !Sub arn:${AWS::Partition}:iam::aws:policy/service-role/AmazonEBSCSIDriverPolicy
      AssumeRolePolicyDocument: !Sub
        - |
          {
            "Version": "2012-10-17",
            "Statement": [{
              "Effect": "Allow",
              "Principal": {"Federated": "${Provider}"},
              "Action": "sts:AssumeRoleWithWebIdentity",
              "Condition": {"StringEquals": {
                "${Issuer}:aud": "sts.amazonaws.com",
                "${Issuer}:sub": "system:serviceaccount:kube-system:ebs-csi-controller-sa"
              }}
            }]
          }
        - Issuer: !Select [1, !Split ["//", !GetAtt Cluster.OpenIdConnectIssuerUrl]]
  Volumes:
    Type: AWS::EKS::Addon
    Properties:
      AddonName: aws-ebs-csi-driver
      ClusterName: !Ref Cluster
      ServiceAccountRoleArn: !GetAtt VolumesRole.Arn
  Agent:
    Type: AWS::EKS::Addon
    Properties:
      AddonName: eks-pod-identity-agent
      ClusterName: !Ref Cluster
  WorkerRole:
    Type: AWS::IAM::Role
    Properties:
      RoleName: !Join ["-", [!Ref Stage, worker]]
      AssumeRolePolicyDocument:
        Version: 2012-10-17
        Statement:
          - Effect: Allow
            Principal:
              Service: pods.eks.amazonaws.com
            Action: [sts:AssumeRole, sts:TagSession]
          - !If
            - IsTest
            - {Effect: Deny, Principal: "*", Action: "*"}
            - !Ref AWS::NoValue
  WorkerPolicy:
    Type: AWS::IAM::Policy
    Properties:
      PolicyName: receipts
      Roles: [!Ref WorkerRole]
      PolicyDocument:
        Version: 2012-10-17
        Statement:
          - {Effect: Allow, Action: s3:GetObject, Resource: !Sub "arn:aws:s3:::${Stage}-receipts/*"}
  Worker:
    Type: AWS::EKS::PodIdentityAssociation
    Condition: IsProd
    Properties:
      ClusterName: !Ref Cluster
      Namespace: !Ref Namespace
      ServiceAccount: !FindInMap [Stages, !Ref Stage, Worker]
      RoleArn: !GetAtt [WorkerRole, Arn]
