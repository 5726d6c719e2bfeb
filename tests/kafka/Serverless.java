import module java.base;

import org.apache.kafka.common.errors.PolicyViolationException;
import org.apache.kafka.common.security.auth.AuthenticateCallbackHandler;
import org.apache.kafka.common.security.oauthbearer.OAuthBearerToken;
import org.apache.kafka.common.security.oauthbearer.OAuthBearerValidatorCallback;
import org.apache.kafka.server.policy.CreateTopicPolicy;

/** Makes a broker act like MSK Serverless: it allows few topic settings, and takes a signed URL for a login. */
public class Serverless implements CreateTopicPolicy, AuthenticateCallbackHandler {
    private static final Set<String> ALLOWED = Set.of("cleanup.policy", "max.message.bytes", "retention.ms");
    private static final List<String> IN_LOGIN =
        List.of("https://kafka.eu-west-1.amazonaws.com/", "kafka-cluster%3AConnect", "Credential=TESTKEY%2F", "X-Amz-Signature=");

    private record Token(String value, Set<String> scope, long lifetimeMs, String principalName, Long startTimeMs)
        implements OAuthBearerToken {}

    @Override
    public void validate(RequestMetadata request) {
        if (!request.topic().startsWith("__") && !ALLOWED.containsAll(request.configs().keySet())) {
            throw new PolicyViolationException("a setting is not allowed");
        }
    }

    @Override
    public void handle(Callback[] callbacks) {
        for (Callback callback : callbacks) {
            if (callback instanceof OAuthBearerValidatorCallback login) {
                String url = new String(Base64.getUrlDecoder().decode(login.tokenValue()), StandardCharsets.UTF_8);
                long now = System.currentTimeMillis();
                if (IN_LOGIN.stream().allMatch(url::contains)) {
                    login.token(new Token(login.tokenValue(), Set.of(), now + 900_000, "iam", now));
                } else {
                    login.error("invalid_token", null, null);
                }
            }
        }
    }

    @Override
    public void configure(Map<String, ?> settings) {}

    @Override
    public void configure(Map<String, ?> settings, String mechanism, List<AppConfigurationEntry> entries) {}

    @Override
    public void close() {}
}
