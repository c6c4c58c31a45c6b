/* An MPI program that embeds the JVM: it takes an option for the class path, and a main class.
 * Naming MPI_COMM_WORLD gives it its own copy of Open MPI's variable. */
#include <jni.h>
#include <mpi.h>

int main(int count, char **arguments) {
  int provided;
  MPI_Init_thread(NULL, NULL, MPI_THREAD_MULTIPLE, &provided);
  MPI_Barrier(MPI_COMM_WORLD);

  JavaVMOption options[] = {{arguments[1]}, {"--enable-native-access=ALL-UNNAMED"},
                            {"-XX:TieredStopAtLevel=1"}};
  JavaVMInitArgs settings = {JNI_VERSION_21, 3, options};
  JavaVM *jvm;
  JNIEnv *env;
  if (JNI_CreateJavaVM(&jvm, (void **)&env, &settings) != JNI_OK) return 2;
  jclass type = (*env)->FindClass(env, arguments[2]);
  jmethodID method = (*env)->GetStaticMethodID(env, type, "main", "([Ljava/lang/String;)V");
  (*env)->CallStaticVoidMethod(env, type, method, NULL);
  if ((*env)->ExceptionCheck(env)) {
    (*env)->ExceptionDescribe(env);
    return 1;
  }
  MPI_Finalize();
  (*jvm)->DestroyJavaVM(jvm);
  return 0;
}
