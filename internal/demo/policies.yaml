# aws iam get-account-authorization-details
RoleDetailList:
- Arn: arn:aws:iam::111122223333:role/payments-api
  RoleName: payments-api
  RolePolicyList:
  - PolicyName: queue
    PolicyDocument:
      Version: "2012-10-17"
      Statement: [{Effect: Allow, Action: "sqs:SendMessage", Resource: "arn:aws:sqs:eu-west-1:111122223333:payments"}]
  AttachedManagedPolicies: []
- Arn: arn:aws:iam::111122223333:role/payments-ledger
  RoleName: payments-ledger
  RolePolicyList:
  - PolicyName: ledger
    PolicyDocument:
      Version: "2012-10-17"
      Statement: [{Effect: Allow, Action: ["s3:GetObject", "s3:PutObject"], Resource: "arn:aws:s3:::ledger/*"}]
  AttachedManagedPolicies: []
- Arn: arn:aws:iam::111122223333:role/shop-mailer
  RoleName: shop-mailer
  RolePolicyList:
  - PolicyName: mail
    PolicyDocument:
      Version: "2012-10-17"
      Statement: [{Effect: Allow, Action: "ses:SendEmail", Resource: "*"}]
  AttachedManagedPolicies: []
- Arn: arn:aws:iam::111122223333:role/ci-runner
  RoleName: ci-runner
  RolePolicyList:
  - PolicyName: deploy
    PolicyDocument:
      Version: "2012-10-17"
      Statement: [{Effect: Allow, Action: "sts:AssumeRole", Resource: "*"}]
  AttachedManagedPolicies: []
- Arn: arn:aws:iam::111122223333:role/shop-search
  RoleName: shop-search
  RolePolicyList:
  - PolicyName: catalogue
    PolicyDocument:
      Version: "2012-10-17"
      Statement: [{Effect: Allow, Action: "s3:GetObject", Resource: "arn:aws:s3:::catalogue/*"}]
  AttachedManagedPolicies: []
- Arn: arn:aws:iam::111122223333:role/tools-backup
  RoleName: tools-backup
  RolePolicyList:
  - PolicyName: backups
    PolicyDocument:
      Version: "2012-10-17"
      Statement: [{Effect: Allow, Action: "s3:PutObject", Resource: "arn:aws:s3:::backups/*"}]
  AttachedManagedPolicies: []
- Arn: arn:aws:iam::111122223333:role/admin
  RoleName: admin
  RolePolicyList: []
  AttachedManagedPolicies: [{PolicyName: AdministratorAccess, PolicyArn: "arn:aws:iam::aws:policy/AdministratorAccess"}]
