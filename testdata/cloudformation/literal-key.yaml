# The key on line 19 is outside Fn::Sub, so its variable is never filled in.
Parameters:
  Issuer:
    Type: String
Resources:
  ApiRole:
    Type: AWS::IAM::Role
    Properties:
      RoleName: api
      AssumeRolePolicyDocument:
        Version: 2012-10-17
        Statement:
          - Effect: Allow
            Principal:
              Federated: !Sub arn:aws:iam::${AWS::AccountId}:oidc-provider/${Issuer}
            Action: sts:AssumeRoleWithWebIdentity
            Condition:
              StringEquals:
                ${Issuer}:sub: system:serviceaccount:payments:api
