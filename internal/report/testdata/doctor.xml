<?xml version="1.0" encoding="UTF-8"?>
<testsuites name="irsactl" tests="4" failures="2" errors="1" skipped="0">
  <testsuite name="irsactl" tests="4" failures="2" errors="1" skipped="0">
    <testcase classname="irsactl.trust-condition-unmet" name="role next refuses role controller by its condition on sts:ExternalId" file="list-roles-111122223333.json">
      <failure message="role next refuses role controller by its condition on sts:ExternalId" type="trust-condition-unmet">error[trust-condition-unmet]: role next refuses role controller by its condition on sts:ExternalId&#xA;  --&gt; list-roles-111122223333.json:39 (Statement[0].Condition.StringEquals)&#xA;   policy expects  (masked)&#xA;   request has     (no such key)&#xA;                    ^^^^^^^^^^^&#xA;   affects: system/controller&#xA;   resources: SecretStore/payments/aws&#xA;   note: the resource does not send this key&#xA;   note: the role is named by spec.provider.aws.role of secretstore/aws in payments&#xA;   help: correct or remove the condition&#xA;     irsactl fix sa/controller -n system -f .&#xA;</failure>
    </testcase>
    <testcase classname="irsactl.trust-subject-mismatch" name="role shop-api does not trust service account shop/api" file="list-roles-111122223333.json">
      <failure message="role shop-api does not trust service account shop/api" type="trust-subject-mismatch">error[trust-subject-mismatch]: role shop-api does not trust service account shop/api&#xA;  --&gt; list-roles-111122223333.json:16 (Statement[0].Condition.StringEquals)&#xA;   policy expects  system:serviceaccount:payment:api&#xA;   token carries   system:serviceaccount:shop:api&#xA;                                         ^^^^^^^&#xA;   help: correct the namespace in the condition, or add this subject to it&#xA;     irsactl fix sa/api -n shop -f .&#xA;</failure>
    </testcase>
    <testcase classname="irsactl.prod" name="tools/api">
      <error message="the verdict is unknown">tools/api (IRSA)&#xA;    container  app of deployment/api, 1 pod&#xA;  ✓ binding    annotated with arn:aws:iam::111122223333:role/tools-api&#xA;  ✓ injection  has AWS_ROLE_ARN and a token file&#xA;  ✓ token      projected for sts.amazonaws.com&#xA;  ✓ provider   registered in account 111122223333, for sts.amazonaws.com&#xA;  ✓ role       arn:aws:iam::111122223333:role/tools-api&#xA;  ? trust      role tools-api: the condition IpAddress on aws:SourceIp depends on something that cannot be seen from here&#xA;</error>
    </testcase>
    <testcase classname="irsactl" name="everything that was asked about could be read"></testcase>
    <system-out>3 service accounts: 0 ok, 2 broken, 1 unknown. 2 errors. 1 more service account with no role.&#xA;Not checked&#xA;  - the SDK&#39;s version, the network, organisation policies and the node&#39;s role: they lie outside the chain; if a pod still fails, give its error to `irsactl explain`, or run `irsactl probe`&#xA;  - trust for tools/api: role tools-api: the condition IpAddress on aws:SourceIp depends on something that cannot be seen from here&#xA;</system-out>
  </testsuite>
</testsuites>
